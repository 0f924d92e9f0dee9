# make keep-formats   writes each stored format into tests/compat/RELEASE, for later releases to read

.PHONY: keep-formats

keep-formats:
	$(MAKE) test-programs
	WEIR_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests \
	  $(PYTHON) -B tests/compat/keep.py tests/compat/$(RELEASE)
