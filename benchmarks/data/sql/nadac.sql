-- One week. As in CMS's files, one drug in twelve is a brand, whose rate changes twice a year. The others' change monthly.
SELECT
    printf('SYNTHETIC DRUG %d %d MG TABLET', drug // 5, 5 + drug % 5 * 10) AS "NDC Description",
    if(drug < $claimed, ndc(drug, ''), printf('9%010d', drug)) AS "NDC",
    printf('%.5f', (20 + drug * 7919 % 600) * (0.0085 + hash(drug, effective) % 2000 / 1e6)) AS "NADAC Per Unit",
    effective AS "Effective Date",
    'EA' AS "Pricing Unit",
    'C/I' AS "Pharmacy Type Indicator",
    if(drug % 11 = 0, 'Y', 'N') AS "OTC",
    if(drug % 2 = 0, '1', '1, 5') AS "Explanation Code",
    if(drug % 12 = 0, 'B', 'G') AS "Classification for Rate Setting",
    if(drug % 36 = 0, printf('%.5f', 0.05 + hash(drug, monthly) % 10000 / 1e5), NULL) AS "Corresponding Generic Drug NADAC Per Unit",
    if(drug % 36 = 0, monthly, NULL) AS "Corresponding Generic Drug Effective Date",
    DATE '2025-01-01' + 7 * $week::INTEGER AS "As of Date"
FROM (
    SELECT
        drug, DATE '2025-01-01' + (7 * ceil(($week * 12 // 52) * 52 / 12))::INTEGER AS monthly,
        if(drug % 12 = 0, DATE '2025-01-01' + ($week // 26 * 182)::INTEGER, monthly) AS effective
    FROM range($drugs) AS drugs (drug)
)
ORDER BY drug
