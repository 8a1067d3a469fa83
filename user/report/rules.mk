# The HTML report is one file, so its page and Chart.js are built into the program.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
REPORT_PAGE_OBJECTS := build/user/report/html_page.o build/asan/user/report/html_page.o

$(REPORT_PAGE_OBJECTS): $(wildcard user/report/page.* $(CHART_JS))
$(REPORT_PAGE_OBJECTS) tidy/user/report/html_page.c: C_OPTIONS += -DCHART_JS='"$(CHART_JS)"'
