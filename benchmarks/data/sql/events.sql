-- A claim is a function of its delivery's seed and its number, so a later delivery can revert it without reading it.
-- Days count from the first day of the delivery that is being written.

CREATE MACRO draw(seed, n, purpose) AS (hash(xor(hash(n * 16 + purpose), seed::UBIGINT)) >> 11) / 2 ** 53;
CREATE MACRO pick(seed, n, purpose, choices) AS floor(choices * draw(seed, n, purpose))::BIGINT;
CREATE MACRO skewed(seed, n, purpose, choices) AS
    floor(choices * draw(seed, n, purpose) ** getvariable('skew'))::BIGINT;
CREATE MACRO is_reverted(seed, n) AS n % 2 = 0 AND draw(seed, n, 0) < 0.132;

CREATE MACRO drawn_claims(seed, first_number, claims, first_day, days) AS TABLE
WITH timed AS (
    SELECT n, first_day * 86400 + if(getvariable('daily'), n * days * 86400 // claims, pick(seed, n, 1, days * 86400)) AS second,
           -- A rebill follows its reversed claim, with the same prescription and another price.
           n - (getvariable('daily') AND is_reverted(seed, n - 1) AND draw(seed, n, 2) < 0.5
                AND n * days // claims = (n - 1) * days // claims)::INT AS prescription
    FROM range(first_number, claims) numbers(n)
), drawn AS (
    SELECT *, skewed(seed, prescription, 3, getvariable('pharmacies')) AS pharmacy,
           skewed(seed, prescription, 4, getvariable('drugs')) AS drug,
           [7, 10, 14, 28, 30, 30, 60, 90][1 + pick(seed, prescription, 5, 8)] AS quantity
    FROM timed
)
SELECT *, seed AS seed,
       quantity * (20 + drug * 7919 % 600) * (80 + pick(seed, n, 6, 50)) // 100 AS cents,
       draw(seed, n, 7) < getvariable('noisy_share') AS noisy,
       if(draw(seed, n, 8) < getvariable('resent_share'), 1 + pick(seed, n, 9, 3), NULL) AS resent_after_days,
       if(is_reverted(seed, n), second + pick(seed, n, 10, getvariable('latest_revert_days') * 86400), NULL) AS reverted_second
FROM drawn;

CREATE TABLE claims AS FROM drawn_claims(getvariable('seed'), 0, getvariable('claims'), 0, getvariable('days'));

CREATE TABLE reverts AS
FROM (
    FROM claims
    UNION ALL
    FROM drawn_claims(getvariable('earlier_seed'), getvariable('earlier_first_number'), getvariable('earlier_claims'),
                      -getvariable('earlier_days'), getvariable('earlier_days'))
)
WHERE reverted_second >= 0 AND reverted_second < getvariable('days') * 86400;

CREATE TABLE sent AS
SELECT *, 'claims' AS kind, if(getvariable('daily'), second // 86400, n // 50000) AS file, second AS sent_second FROM claims
UNION ALL
SELECT *, 'claims', second // 86400 + resent_after_days, second + 86400 * resent_after_days FROM claims
WHERE second // 86400 + resent_after_days < getvariable('days')
UNION ALL
SELECT *, 'reverts', if(getvariable('daily'), reverted_second // 86400, n // 750000), reverted_second FROM reverts;

CREATE VIEW expected AS
FROM (SELECT count(*) AS claims, sum(cents) AS gross_cents FROM claims),
     (SELECT count(*) AS reversed_claims, coalesce(sum(cents), 0) AS reversed_cents FROM reverts);
