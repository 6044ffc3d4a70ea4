-- An export copies the months that haven't changed from an earlier one. These two tables say which, and where they are.
CREATE TABLE ledger.changed_months (
    revision integer NOT NULL,
    month date NOT NULL,
    PRIMARY KEY (revision, month)
);

CREATE TABLE ledger.exported_months (
    view text NOT NULL,
    software text NOT NULL,  -- other versions may write other bytes
    revision integer NOT NULL,
    month date NOT NULL,
    rows bigint NOT NULL,
    bytes bigint NOT NULL,
    sha256 text NOT NULL,
    PRIMARY KEY (view, software, revision, month)
);

CREATE FUNCTION ledger.month_of(day date) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_trunc('month', day::timestamp)::date;

-- The revisions that exist already count as having changed every month.
INSERT INTO ledger.changed_months
SELECT revision, month
FROM ledger.revisions, (SELECT DISTINCT ledger.month_of(claim_date) FROM ledger.day_parts) AS known (month);
