name: peer
profile: peer
flags:
  send_anonymous_usage_stats: false
  write_json: false
models:
  +materialized: table
  +unlogged: true
  +sql_header: "SET jit = off; SET work_mem = '256MB';"
