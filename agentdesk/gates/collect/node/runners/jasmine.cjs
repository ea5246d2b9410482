// Jasmine takes any number of reporters. This one is added last, since `--reporter` clears the others.
'use strict';

const { describe, start } = require('../results.cjs');

module.exports = function ({ exports: { prototype } }) {
  const execute = prototype.execute;
  prototype.execute = async function (...args) {
    const results = start('jasmine');
    if (!results) return execute.apply(this, args);
    results.guard(() => this.addReporter(reporter(results)))();
    try {
      return await execute.apply(this, args);
    } catch (error) {
      results.guard(() => results.add(null, ['loading the specs'], 'failed', describe(error)))();
      results.end(false);
      throw error;
    }
  };
};

function reporter(results) {
  const explain = (failures) => failures.map(({ message, stack }) => `${message}\n${stack ?? ''}`).join('\n');
  let planned = 0;
  let ended = 0;

  function addFailures({ filename, fullName = 'top suite', failedExpectations }) {
    if (failedExpectations?.length) results.add(filename, [fullName], 'failed', explain(failedExpectations));
  }

  return {
    reporterCapabilities: { parallel: true },
    jasmineStarted: results.guard(({ totalSpecsDefined = 0 }) => (planned = totalSpecsDefined)),
    specDone: results.guard(({ filename, fullName, status, failedExpectations }) => {
      const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
      ended++;
      results.add(filename, [fullName], outcome, explain(failedExpectations));
    }),
    suiteDone: results.guard(addFailures),
    jasmineDone: results.guard((run) => {
      addFailures(run);
      results.end(!results.failures || ended >= planned);
    }),
  };
}
//# sourceURL=agentdesk/jasmine.cjs
