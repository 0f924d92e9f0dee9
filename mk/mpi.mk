# weir-mpi. `make` builds it if Open MPI is there; `make mpi`, the tests and the linters install that.
# MPI_CFLAGS and MPI_LIBS name another MPI than the one that pkg-config or mpicc knows.

mpi_flags = $(shell pkg-config --$(1) ompi-c 2>/dev/null || mpicc --showme:$(2) 2>/dev/null)
MPI_CFLAGS ?= $(call mpi_flags,cflags,compile)
MPI_LIBS ?= $(call mpi_flags,libs,link)
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(MPI_CFLAGS))
MPI_SOURCES := $(call find_sources,mpi,*.c)
MPI_OBJECTS := $(call objects,$(MPI_SOURCES))
WEIR_MPI := $(BUILD)/bin/weir-mpi

.PHONY: mpi mpi-packages lint-mpi format-mpi

MPI_PROGRAM := $(if $(call have,mpi),$(if $(MPI_LIBS),$(WEIR_MPI)))

all: $(MPI_PROGRAM)
mpi test-programs test-gpu: $(WEIR_MPI)
lint: lint-mpi
format: format-mpi

mpi-packages: | packages
	$(if $(call have,mpi),,$(error weir-mpi needs MPI (libopenmpi-dev), which WITHOUT leaves out))
	@$(if $(MPI_LIBS),:,WITH_MPI=1 scripts/packages.sh build)

$(MPI_OBJECTS): INSTRUCTIONS = $(MPI_INCLUDES)
$(MPI_OBJECTS): | mpi-packages

$(WEIR_MPI): $(MPI_OBJECTS) $(BUILD)/lib/libweir-tools.a $(BUILD)/lib/libweir.a
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(LINK) $^ $(LIBRARIES) $(MPI_LIBS) $(PROGRAM_PATH) -o $@

$(addprefix tidy/,$(MPI_SOURCES)): CPPFLAGS += $(MPI_INCLUDES)

lint-mpi: $(addprefix tidy/,$(MPI_SOURCES))
	@clang-format --dry-run --Werror mpi/*.[ch]

format-mpi:
	@clang-format -i mpi/*.[ch]

-include $(MPI_OBJECTS:.o=.d)
