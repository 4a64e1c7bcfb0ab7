// Runs in node before the title's own code, after a launch has told node to write a perf map.
'use strict';

// A node that cannot create its perf map aborts, and a descendant may run in a sandbox or as another
// user. So descendants get the user's NODE_OPTIONS, which follow the name of this file.
if (process.env.TICKSCOPE_NODE_ALONE) {
  delete process.env.TICKSCOPE_NODE_ALONE;
  const own = (process.env.NODE_OPTIONS || '').replace(/^.*?tickscope-node\.cjs"? ?/, '');
  if (own) process.env.NODE_OPTIONS = own;
  else delete process.env.NODE_OPTIONS;
}

try {
  // A regular expression that is missing from the map has the name of the function freed before it.
  // The switch that lists all code from the start would leave a log in the working directory.
  // The map then holds the text of expressions, which a title may build from secrets.
  require('fs').chmodSync(`/tmp/perf-${process.pid}.map`, 0o600);
  require('v8').setFlagsFromString('--no-perf-basic-prof-only-functions');
} catch (error) {
  // The map is gone, since the capture has ended.
}
