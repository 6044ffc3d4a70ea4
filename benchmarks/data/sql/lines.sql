-- Each sent record as a line of JSON, and as a row of the pipe-delimited feed.

CREATE MACRO event_id(kind, seed, n) AS md5(concat(kind, seed, '-', n))::UUID;
CREATE MACRO moment(second, format) AS strftime(getvariable('first_day') + to_seconds(second), format);
CREATE MACRO dollars(cents) AS printf('%d.%02d', cents // 100, cents % 100);

CREATE VIEW json_lines AS
SELECT kind, file, if(getvariable('daily'), sent_second, 0) AS sent_second, n, CASE kind
    WHEN 'reverts' THEN concat(
        '{"id": "', event_id('reverts', seed, n), '", "claim_id": "', event_id('claims', seed, n),
        '", "timestamp": "', moment(reverted_second, '%Y-%m-%dT%H:%M:%S'), '"}')
    ELSE concat(
        '{"id": "', event_id('claims', seed, n), '", "ndc": "', ndc(drug, getvariable('ndc_separator')),
        '", "npi": "', npi, '", "quantity": ', quantity, ', "price": ',
        CASE WHEN NOT noisy THEN dollars(cents)
             WHEN n % 2 = 0 THEN dollars(cents) || '000000000001'
             ELSE dollars(cents - 1) || '999999999998' END,
        ', "timestamp": "', moment(second, '%Y-%m-%dT%H:%M:%S'), '"',
        if(getvariable('daily'), printf(', "days_supply": %d, "plan_id": "G%04d"', quantity, prescription % 400), ''), '}')
    END AS line
FROM sent JOIN pharmacies USING (pharmacy);

CREATE VIEW feed_lines AS
SELECT 'feed' AS kind, file, sent_second, n, concat_ws('|',
    printf('%010d%09d%d', seed, n, (kind = 'reverts')::INT), if(kind = 'reverts', 'R', 'P'),
    npi, 1000000 + prescription, prescription % 6, moment(second, '%Y%m%d'), ndc(drug, ''), quantity * 1000,
    dollars(cents - cents // 5), dollars(cents // 5), quantity, printf('G%04d', prescription % 400),
    moment(if(kind = 'reverts', reverted_second, second), '%m/%d/%Y %H:%M:%S')) AS line
FROM sent JOIN pharmacies USING (pharmacy);

-- The same claims with versions. One in 20 was first paid at twice its price, and a reversal is a claim's last version.
CREATE VIEW versioned_lines AS
SELECT 'feed' AS kind, file, sent_second, n, concat_ws('|',
    printf('%010d%09d%d', seed, n, sequence), if(kind = 'reverts', 'R', 'P'), printf('C%010d%09d', seed, n), sequence,
    npi, moment(second, '%Y%m%d'), ndc(drug, ''), quantity * 1000, dollars(paid - paid // 5), dollars(paid // 5),
    quantity, printf('G%04d', prescription % 400), moment(if(kind = 'reverts', reverted_second, second), '%Y%m%d')) AS line
FROM (
    SELECT *, if(kind = 'reverts', 3, 2) AS sequence, cents AS paid FROM sent
    UNION ALL
    SELECT *, 1, 2 * cents FROM sent WHERE kind = 'claims' AND n % 20 = 7
)
JOIN pharmacies USING (pharmacy);
