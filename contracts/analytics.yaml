# The semantic catalog: what each consumer view holds. catalog.schema.json validates it, a test holds it to the live
# views, and exports take their columns, types and order from it.
version: 1

conventions:
  time_zone: UTC
  rounding: Division rounds half away from zero, rates to 9 decimals and everything else to 6.
  time_travel: Every view shows the latest revision, or the one chosen with SET hippo.revision.

views:
  claims:
    description: Claims that count, from pharmacies on the pharmacy list.
    key: [id]
    columns:
      id: {type: uuid, description: The claim's ID.}
      claim_date: {type: date, description: The day of the fill.}
      timestamp: {type: timestamp, description: The moment of the fill.}
      npi: &npi {type: code, description: The pharmacy's 10-digit National Provider Identifier.}
      chain: &chain {type: text, description: The pharmacy's chain on the pharmacy list.}
      ndc: &ndc {type: code, description: The drug's 11-digit National Drug Code.}
      price: {type: decimal, description: "The price of the whole fill, with its adjustments."}
      quantity: {type: decimal, description: The units filled.}
      unit_price: {type: decimal, description: price / quantity.}
      reversed: {type: boolean, description: Whether a reversal has cancelled it.}
      feed: &feed {type: code, description: "The feed's name; `default` for files with the standard columns."}
      attributes: {type: json, description: The columns that the feed keeps. Null without any.}
      reversed_at: {type: timestamp, description: The moment of its earliest reversal. Null unless reversed.}
      plan_paid: &plan_paid {type: decimal, description: "The plan's share of the price, where the feed maps it."}
      patient_paid: &patient_paid {type: decimal, description: "The patient's share of the price, where the feed maps it."}
      paid_date: {type: date, description: "The day on which it was paid, where the feed tells."}

  transactions:
    description: >-
      A signed row for each payment, reversal, replacement and adjustment that took effect on a claim in scope.
      The prices add up to the net value.
    key: [id, kind, row_id]
    columns:
      id: {type: uuid, description: The claim's ID.}
      feed: *feed
      kind: {type: code, description: "payment, reversal, adjustment, or replacement, which takes back a replaced version."}
      claim_date: {type: date, description: The day of the claim's fill.}
      paid_date: {type: date, description: "The day of this transaction. In the feed `default`, that of its timestamp."}
      price: {type: decimal, description: What it adds to the net value.}
      plan_paid: *plan_paid
      patient_paid: *patient_paid
      row_id: {type: uuid, description: "The ID of the row behind it. For a replacement, the next version's."}

  pharmacy_daily:
    description: Each pharmacy's claims by the day of the fill. A later reversal counts on its claim's day.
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

  drugs:
    description: Each NDC that a NADAC file lists, as its latest row describes it.
    key: [ndc]
    columns:
      ndc: *ndc
      description: {type: text, description: "The drug's name, strength and form."}
      pricing_unit: {type: text, description: "The unit of its rate: EA, GM or ML."}
      classification: {type: text, description: "CMS's class for rate setting: G, B, B-ANDA or B-BIO."}
      brand: {type: boolean, description: "Whether its class is a brand's, not a generic's."}
      over_the_counter: {type: boolean, description: Whether it is sold without a prescription.}

  claim_margins:
    description: Each non-reversed claim in scope, against the NADAC rate for its day.
    key: [id]
    columns:
      id: {type: uuid, description: The claim's ID.}
      claim_date: {type: date, description: The day of the fill.}
      npi: *npi
      chain: *chain
      ndc: *ndc
      feed: *feed
      price: {type: decimal, description: The price of the whole fill.}
      quantity: {type: decimal, description: The units filled. They are taken to be NADAC's pricing unit.}
      nadac_status: {type: code, description: "ok, no_rate_for_date (listed, but no row covers the day) or not_listed."}
      nadac_per_unit: {type: decimal, description: The rate. Null unless ok.}
      nadac_cost: {type: decimal, description: quantity * nadac_per_unit. Null unless ok.}
      margin: {type: decimal, description: "price - nadac_cost, so it includes any dispensing fee. Null unless ok."}
      nadac_effective_date: {type: date, description: The rate's effective date. Null unless ok.}
      nadac_as_of_date: {type: date, description: The week of the row that gave the rate. Null unless ok.}
      generic_per_unit: {type: decimal, description: "For a brand, its generic's rate for the day. Null without one."}
      generic_cost: {type: decimal, description: quantity * generic_per_unit.}

  nadac_margins:
    description: Margin over NADAC by month, drug and chain, over non-reversed claims. A claim with a rate is matched.
    key: [month, ndc, chain]
    columns:
      month: {type: date, description: The month's first day.}
      ndc: *ndc
      chain: *chain
      claim_count: {type: count, description: "Non-reversed claims, matched or not."}
      total_price: {type: decimal, description: Their price.}
      matched_count: {type: count, description: Matched claims.}
      matched_quantity: {type: decimal, description: Their units. Null without any.}
      matched_price: {type: decimal, description: Their price. Null without any.}
      nadac_cost: {type: decimal, description: Their cost at NADAC. Null without any.}
      margin: {type: decimal, description: matched_price - nadac_cost.}
      matched_claim_share: {type: rate, description: "matched_count / claim_count. To combine rows, add the counts."}
      matched_value_share: {type: rate, description: matched_price / total_price. Null where that is zero.}

  revert_activity:
    description: Reversals by their own day.
    key: [revert_date]
    columns:
      revert_date: {type: date, description: The day of the reversal.}
      revert_count: {type: count, description: All of the day's reversals.}
      in_scope_count: {type: count, description: Reversals of a claim in scope.}
      out_of_scope_count: {type: count, description: Reversals of a claim at a pharmacy outside the pharmacy list.}
      no_claim_count: {type: count, description: Reversals without a claim that counts.}

  dataset_status:
    description: The headline figures of the whole ledger, for each revision up to the viewed one.
    key: [revision]
    columns:
      revision: {type: count, description: Counts from 1 without gaps.}
      published_at: {type: timestamp, description: When the revision was made.}
      cause: {type: code, description: "run, withdraw, undo_withdraw, resolve, undo_resolve, close, undo_close, purge or upgrade."}
      accepted_anomalies: {type: boolean, description: Whether the run was told to publish despite any hold.}
      fingerprint: {type: code, description: "The SHA-256 of the journal entry, which names the one before."}
      in_scope_claims: {type: count, description: "Claims that count, from pharmacies on the pharmacy list."}
      out_of_scope_claims: {type: count, description: "Claims that count, from other pharmacies."}
      canonical_reverts: {type: count, description: "Distinct valid reversals, with or without a claim."}
      reversed_claims: {type: count, description: In-scope claims that are reversed.}
      non_reversed_claims: {type: count, description: in_scope_claims - reversed_claims.}
      gross_value: {type: decimal, description: The price of the in-scope claims.}
      non_reversed_value: {type: decimal, description: The price of those not reversed.}
      reversal_rate: {type: rate, description: reversed_claims / in_scope_claims. Null without claims.}
      invalid_records: {type: count, description: Invalid claims and reverts in admitted files.}
      conflicted_ids: {type: count, description: Claim and revert IDs in an open conflict.}
      accepted_open_items: {type: boolean, description: Whether it closed a month with --accept-open-items.}

  closed_months:
    description: Each closed month's non-reversed claims in scope, as closed and as they are now.
    key: [month]
    columns:
      month: {type: date, description: The month's first day.}
      closed_revision: {type: count, description: The revision that closed it.}
      closed_at: {type: timestamp, description: When that revision was made.}
      closed_claims: {type: count, description: The claims at that revision.}
      current_claims: {type: count, description: The claims at the viewed revision.}
      adjustment_claims: {type: count, description: current_claims - closed_claims.}
      closed_value: {type: decimal, description: Their price at the close.}
      current_value: {type: decimal, description: Their price at the viewed revision.}
      adjustment_value: {type: decimal, description: current_value - closed_value.}

  feeds:
    description: The headline figures of each feed.
    key: [feed]
    columns:
      feed: *feed
      files: {type: count, description: Its claim and revert files that count.}
      last_delivery_at: {type: timestamp, description: When the latest of them was published.}
      in_scope_claims: {type: count, description: "Claims that count, from pharmacies on the pharmacy list."}
      out_of_scope_claims: {type: count, description: "Claims that count, from other pharmacies."}
      canonical_reverts: {type: count, description: "Distinct valid reversals, with or without a claim."}
      reversed_claims: {type: count, description: In-scope claims that are reversed.}
      non_reversed_claims: {type: count, description: in_scope_claims - reversed_claims.}
      gross_value: {type: decimal, description: The price of the in-scope claims.}
      non_reversed_value: {type: decimal, description: The price of those not reversed.}
      reversal_rate: {type: rate, description: reversed_claims / in_scope_claims. Null without claims.}
      invalid_records: {type: count, description: Invalid records in its files.}
      conflicted_ids: {type: count, description: Its claim and revert IDs in an open conflict.}

# Files in queries/. Each takes an explicit period: from start_date up to, not including, end_date.
queries:
  spend_by_pharmacy: Net value for each pharmacy.
  spend_by_drug: Net value for each drug.
  spend_by_kept_column: "Net value for each value of a column that a feed keeps, such as the plan."
  pharmacy_drug_summary: "Fills, reversals, average unit price and total for each pharmacy and drug."
  cheapest_chains: The two chains with the lowest average unit price for each drug.
  common_quantities: The five most common quantities for each drug.
  reversal_rates: Each pharmacy's reversal rate, highest first.
  price_outliers: The hundred monthly prices furthest above their peers' median.
  revert_activity: Reversals by day.
  nadac_outliers: "Drugs paid over 10% above or below NADAC, by chain, largest dollars first."
  generic_savings: "Brand fills that have a cheaper generic, and the difference at NADAC's two rates."
  spend_drivers: "Why spend moved from the period before: volume, mix, unit price, new and dropped drugs."
  reversal_lag: "How many days reversals take, and how much of each month's value is likely still to go."
