.PHONY: trino test-trino benchmark-qa

trino: setup ## Install a Trino server and its Java into .tools/ (750 MB)
	$(TOOLS) $(BIN)/python -m tests.support.trino_server

test-trino: trino ## Check that QA gives the same results on a real Trino server
	$(TOOLS) env REQUIRE_TRINO=1 $(PYTEST) -m trino

benchmark-qa: trino ## Time the QA checkpoints against a plain scan, and measure their memory
	$(TOOLS) $(BIN)/python -m benchmarks.qa_checkpoints
