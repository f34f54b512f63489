#pragma once

#include <tally/options.h>

#include <string>

#include "gc/config.h"
#include "stats/reporter.h"
#include "trace/config.h"

struct tally_options {
  tally::GcConfig gc;
  tally::ReportConfig reports;
  tally::trace::Config trace;
  std::string snapshot_path;
};
