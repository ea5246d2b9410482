// Jest has no way to add a reporter that keeps the project's, so this follows the functions that tally each file.
'use strict';

const { start } = require('../results.cjs');

module.exports = function (testResultModule) {
  const original = testResultModule.exports;
  const tallies = new Set();
  const isComplete = () => [...tallies].every((tally) => tally.testResults.length >= tally.numTotalTestSuites);
  let results;

  testResultModule.exports = Object.create(original, {
    makeEmptyAggregatedTestResult: {
      enumerable: true,
      value() {
        results ||= start('jest', isComplete);
        const tally = original.makeEmptyAggregatedTestResult();
        tallies.add(tally);
        return tally;
      },
    },
    addResult: {
      enumerable: true,
      value(tally, file) {
        if (tallies.has(tally)) results?.guard(addFile)(results, file);
        return original.addResult(tally, file);
      },
    },
  });
};

function addFile(results, file) {
  const project = file.displayName?.name ?? file.displayName;
  for (const { ancestorTitles, title, status, failureMessages } of file.testResults) {
    const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
    results.add(file.testFilePath, [project, ...ancestorTitles, title], outcome, failureMessages.join('\n'));
  }
  if (file.testExecError) {
    results.add(file.testFilePath, [project], 'failed', file.failureMessage || file.testExecError.message);
  }
}
//# sourceURL=agentdesk/jest.cjs
