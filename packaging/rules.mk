# `make install` and `make deb`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share/taskmeter
DOCDIR ?= $(PREFIX)/share/doc/taskmeter
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system

SHARED_FILES = $(JAR) packaging/alerts.yml packaging/dashboard.json packaging/waste.sql
INSTALL_INPUTS = build/taskmeter build/packaging/taskmeter.1.in $(SHARED_FILES)
CONFIGURATION = $(DESTDIR)$(SYSCONFDIR)/default/taskmeter
# Installs $(1) as $(2), with this installation's paths filled in.
install_template = sed $(foreach name,VERSION BINDIR DATADIR DOCDIR SYSCONFDIR, \
	-e 's|@$(name)@|$($(name))|g') $(1) | install -Dm644 /dev/stdin "$(DESTDIR)$(2)"

.PHONY: install deb deps-packaging
deps-packaging:
	@scripts/install-packages packaging/packages.txt

ifneq ($(filter install deb,$(MAKECMDGOALS)),)
needed_tools := $(if $(JAR),$(if $(wildcard $(JAR)),,javac mvn)) $(if $(filter deb,$(MAKECMDGOALS)),dh)
missing_tools := $(strip $(foreach tool,$(needed_tools),$(if $(shell command -v $(tool)),,$(tool))))
$(if $(missing_tools),$(error Missing: $(missing_tools). Run `sudo make deps-packaging`, \
	or leave out the Hadoop jar with `make install JAR=`))
endif

build/packaging/taskmeter.1.in: packaging/taskmeter.1.in packaging/manual-commands build/taskmeter
	$(call step,MAN,$@)
	$(Q)packaging/manual-commands build/taskmeter >$@.commands
	$(Q)sed -e '/^@COMMANDS@$$/{r $@.commands' -e 'd}' $< >$@

install: $(INSTALL_INPUTS)
	$(call step,INSTALL,"$(DESTDIR)$(PREFIX)")
	$(Q)install -Dm755 -t "$(DESTDIR)$(BINDIR)" build/taskmeter
	$(Q)install -Dm644 -t "$(DESTDIR)$(DATADIR)" $(SHARED_FILES)
	$(Q)install -Dm644 -t "$(DESTDIR)$(DOCDIR)" $(wildcard README.md docs/*.md)
	$(Q)install -Dm644 packaging/taskmeter.bash \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/taskmeter"
	$(Q)install -Dm644 packaging/taskmeter.sysusers \
		"$(DESTDIR)$(PREFIX)/lib/sysusers.d/taskmeter.conf"
	$(Q)$(call install_template,packaging/taskmeter.service.in,$(UNITDIR)/taskmeter.service)
	$(Q)$(call install_template,build/packaging/taskmeter.1.in,$(PREFIX)/share/man/man1/taskmeter.1)
	$(Q)test -e "$(CONFIGURATION)" || install -Dm644 packaging/taskmeter.default "$(CONFIGURATION)"

# debhelper works in a copy of packaging/debian, and writes the package beside it, in build/.
deb: $(INSTALL_INPUTS)
	$(call step,DEB,"build/taskmeter_$(VERSION)_*.deb")
	$(Q)rm -rf build/deb build/taskmeter_*.deb && mkdir build/deb
	$(Q)cp -r packaging/debian build/deb/
	$(Q)sed -i -e 's/@VERSION@/$(VERSION)/' \
		-e "s/@DATE@/$$(date -uR $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})/" \
		build/deb/debian/changelog
	$(Q)cd build/deb && MAKEFLAGS= DH_QUIET=$(if $(V),,1) DEB_RULES_REQUIRES_ROOT=no debian/rules binary
