# The SHA-256 of each file of the synthetic sample. The ledger knows it by these, and won't mix it with real data.
files:
  claims/2025-01.json: c6c2d3dd295f0d1784b7e2e60cfd771467da4da92bc5e7aad94a163172576285
  claims/2025-02.json: 6de05b9f08a7c5bbc9aa14a7dac836dfc68c88778b1cdc15c6d011328964402a
  claims/2025-03.json: 3cdb0e2242469425a3bed5b89c2f2d8b50a3b6d552293445dca8275a8b8ae3f9
  claims/2025-04.json: 5010f4f387aab3c07e1a9e9acb380bb6d8da2645b5696b8cd0e92762236f5ca2
  claims/2025-05.json: b7d0d8767c6d041661ae9f154d77e04fdd476343bce2992b54f33eb08f83a667
  claims/2025-06.json: c5499ddd990013132ce824ee85272be52baf6e85efa4c55ed3c402db4ae3ccf7
  claims/partner/damaged.jsonl: 646b57c7a492c3b375b526b7ff288b05997feaf4faaf7eedf0766e0dade1d202
  claims/partner/late.json: ef5eb70965b1e3edd6707d1957c780e79764eda57387f4403a6cac84b9dfec27
  claims/partner/resent.jsonl: 1e37fb76906d701f7d6b4dc797e2aa2861b69fd4f00bb4fcd1b89c4b0d85f80b
  nadac/synthetic-price-list.csv: ceee95cd4db829e79d6b5583286fbbdd3aabb5f0f62c002713d51b68d9c7c04e
  pharmacies/pharmacies.csv: d2f2fe1751d0bdcb4d687c2dbdd735cd6680f68ca592706d5495a0592bda25c1
  reverts/odd.ndjson: c7b09c900f5f4774a80546b8ac19f503bf15d90ed4a755d7bfff58dfc52da046
  reverts/reverts.jsonl: ce9998d8e7bffa913d94eeabb730f81d7c947343c47b949e9d8de326bfdc971e
