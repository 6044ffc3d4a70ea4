CREATE MACRO ndc(drug, separator) AS
    printf('%05d%s%04d%s%02d', 2 + drug % 997 * 71, separator, drug // 997 * 613 + drug % 89, separator, drug % 61);
