// Jest's sequencer is handed every test file, so it is where a run that measures leaves some out.
'use strict';

const { tracing } = require('../results.cjs');

module.exports = function ({ exports }) {
  if (!tracing) return;
  const { prototype } = exports.default;
  const sort = prototype.sort;
  prototype.sort = function (tests) {
    return sort.call(this, tracing.choose(tests, ({ path }) => path));
  };
};
//# sourceURL=agentdesk/jest-sequencer.cjs
