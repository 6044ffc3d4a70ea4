.PHONY: trino test-trino benchmark-qa calibrate-qa qa-reference

trino: setup ## Install a Trino server and its Java into .tools/ (750 MB)
	$(TOOLS) $(BIN)/python -m tests.support.trino_server

# Java's optimising compiler costs more than it saves in a server that lives for a minute or two.
test-trino: trino ## Check QA and the Iceberg tables on a real Trino server
	$(TOOLS) env REQUIRE_TRINO=1 JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(PYTEST) -m trino

benchmark-qa: trino .tools/soda/.installed ## Time the QA checkpoints against a plain scan and Soda Core. Options go in ARGS
	$(TOOLS) $(BIN)/python -m benchmarks.qa_checkpoints $(ARGS)

calibrate-qa: setup ## Count the honest months that QA holds, and the faults that it finds. Options go in ARGS
	$(TOOLS) $(BIN)/python -m benchmarks.qa_calibration $(ARGS)

qa-reference: .venv/.installed ## Write docs/qa-flags.md from the list of flags
	$(BIN)/python scripts/qa_reference.py

# In an environment of its own, with the DuckDB that Hippo has.
.tools/soda/.installed: requirements.lock
	$(TOOLS) $(PYTHON) -m venv .tools/soda
	$(TOOLS) .tools/soda/bin/pip install --quiet soda-duckdb==4.28.0 "$$(grep '^duckdb==' requirements.lock)"
	@$(TOOLS) touch $@
