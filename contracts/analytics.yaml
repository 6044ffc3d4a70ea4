# The semantic catalog: what each consumer view holds. catalog.schema.json validates it, a test holds it to the live
# views, and exports take their columns, types and order from it.
version: 1

conventions:
  time_zone: UTC
  rounding: Division rounds half away from zero, rates to 9 decimals and everything else to 6.
  time_travel: Every view shows the latest revision, or the one chosen with SET hippo.revision.

views:
  claims:
    description: Canonical claims at pharmacies in the snapshot.
    key: [id]
    columns:
      id: {type: uuid, description: The claim's ID.}
      claim_date: {type: date, description: The day of the fill.}
      timestamp: {type: timestamp, description: The moment of the fill.}
      npi: &npi {type: code, description: The pharmacy's 10-digit National Provider Identifier.}
      chain: &chain {type: text, description: The pharmacy's chain in the snapshot.}
      ndc: &ndc {type: code, description: The drug's 11-digit National Drug Code.}
      price: {type: decimal, description: The price of the whole fill.}
      quantity: {type: decimal, description: The units filled.}
      unit_price: {type: decimal, description: price / quantity.}
      reversed: {type: boolean, description: Whether any canonical revert points at the claim.}
      feed: &feed {type: code, description: "The feed's name; `default` for files with the standard columns."}
      attributes: {type: json, description: The columns that the feed keeps. Null without any.}
      reversed_at: {type: timestamp, description: The moment of its earliest revert. Null unless reversed.}

  pharmacy_daily:
    description: Each pharmacy's claims by the day of the fill. A later revert counts on its claim's day.
    key: [claim_date, npi]
    columns:
      claim_date: {type: date, description: The day of the fill.}
      npi: *npi
      chain: *chain
      claim_count: {type: count, description: "Claims, reversed or not."}
      reversed_count: {type: count, description: Claims that are reversed.}
      non_reversed_count: {type: count, description: claim_count - reversed_count.}
      gross_value: {type: decimal, description: The price of all claims.}
      reversed_value: {type: decimal, description: The price of the reversed claims.}
      non_reversed_value: {type: decimal, description: gross_value - reversed_value.}
      reversal_rate: {type: rate, description: "reversed_count / claim_count. To combine rows, add the counts."}

  ndc_pricing:
    description: A pharmacy's monthly unit price for a drug against its peers', over non-reversed claims.
    key: [month, ndc, npi]
    columns:
      month: {type: date, description: The month's first day.}
      ndc: *ndc
      npi: *npi
      chain: *chain
      claim_count: {type: count, description: Non-reversed claims.}
      total_price: {type: decimal, description: Their price.}
      total_quantity: {type: decimal, description: Their units.}
      avg_unit_price: {type: decimal, description: total_price / total_quantity.}
      peer_count: {type: count, description: Other pharmacies with this month and drug and an average above zero.}
      peer_median_unit_price: {type: decimal, description: The median of the peers' averages. Null unless ok.}
      price_ratio: {type: decimal, description: avg_unit_price / peer_median_unit_price. Null unless ok.}
      status: {type: code, description: "zero_price, else insufficient_peers (fewer than 3), else ok."}

  revert_activity:
    description: Canonical reverts by the day of the revert.
    key: [revert_date]
    columns:
      revert_date: {type: date, description: The day of the revert.}
      revert_count: {type: count, description: All of the day's reverts.}
      in_scope_count: {type: count, description: Reverts of a claim in scope.}
      out_of_scope_count: {type: count, description: Reverts of a claim at a pharmacy outside the snapshot.}
      no_claim_count: {type: count, description: Reverts whose target is not a canonical claim.}

  dataset_status:
    description: The headline figures of the whole ledger, for each revision up to the viewed one.
    key: [revision]
    columns:
      revision: {type: count, description: Counts from 1 without gaps.}
      published_at: {type: timestamp, description: When the revision was made.}
      cause: {type: code, description: "run, withdraw, undo_withdraw, resolve or undo_resolve."}
      accepted_anomalies: {type: boolean, description: Whether the run was told to publish despite any hold.}
      fingerprint: {type: code, description: "The SHA-256 of the journal entry, which names the one before."}
      in_scope_claims: {type: count, description: Canonical claims at pharmacies in the snapshot.}
      out_of_scope_claims: {type: count, description: Canonical claims at other pharmacies.}
      canonical_reverts: {type: count, description: "Canonical reverts, whatever their target."}
      reversed_claims: {type: count, description: In-scope claims that are reversed.}
      non_reversed_claims: {type: count, description: in_scope_claims - reversed_claims.}
      gross_value: {type: decimal, description: The price of the in-scope claims.}
      non_reversed_value: {type: decimal, description: The price of those not reversed.}
      reversal_rate: {type: rate, description: reversed_claims / in_scope_claims. Null without claims.}
      invalid_records: {type: count, description: Invalid records in admitted files.}
      conflicted_ids: {type: count, description: Claim and revert IDs in an open conflict.}

  feeds:
    description: The headline figures of each feed.
    key: [feed]
    columns:
      feed: *feed
      files: {type: count, description: Its claim and revert files that count.}
      last_delivery_at: {type: timestamp, description: When the latest of them was published.}
      in_scope_claims: {type: count, description: Canonical claims at pharmacies in the snapshot.}
      out_of_scope_claims: {type: count, description: Canonical claims at other pharmacies.}
      canonical_reverts: {type: count, description: "Canonical reverts, whatever their target."}
      reversed_claims: {type: count, description: In-scope claims that are reversed.}
      non_reversed_claims: {type: count, description: in_scope_claims - reversed_claims.}
      gross_value: {type: decimal, description: The price of the in-scope claims.}
      non_reversed_value: {type: decimal, description: The price of those not reversed.}
      reversal_rate: {type: rate, description: reversed_claims / in_scope_claims. Null without claims.}
      invalid_records: {type: count, description: Invalid records in its files.}
      conflicted_ids: {type: count, description: Its claim and revert IDs in an open conflict.}

# Files in queries/. Each takes an explicit period: from start_date up to, not including, end_date.
queries:
  pharmacy_drug_summary: "Fills, reverts, average unit price and total for each pharmacy and drug."
  cheapest_chains: The two chains with the lowest average unit price for each drug.
  common_quantities: The five most common quantities for each drug.
  reversal_rates: Each pharmacy's reversal rate, highest first.
  price_outliers: The hundred monthly prices furthest above their peers' median.
  revert_activity: Reverts by day.
