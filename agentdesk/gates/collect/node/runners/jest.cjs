// Jest has no way to add a reporter that keeps the project's, so this follows the functions that tally each file.
'use strict';

const { start } = require('../results.cjs');

module.exports = function (loaded) {
  if (loaded.exports.addResult) followTallies(loaded);
  else followSummary(loaded.exports.default ?? loaded.exports);
};

const isWhole = (tally) => tally.testResults.length >= tally.numTotalTestSuites;

function followTallies(testResultModule) {
  const original = testResultModule.exports;
  const tallies = new Set();
  let results;

  testResultModule.exports = Object.create(original, {
    makeEmptyAggregatedTestResult: {
      enumerable: true,
      value() {
        results ||= start('jest', () => [...tallies].every(isWhole));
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
}

// Before version 24 those functions are in no package, but the reporter that prints the summary is handed the tally.
function followSummary({ prototype }) {
  const { onRunStart, onRunComplete } = prototype;
  let results;
  prototype.onRunStart = function (...args) {
    results ||= start('jest');
    return onRunStart.apply(this, args);
  };
  prototype.onRunComplete = function (contexts, tally, ...more) {
    results?.guard(() => {
      tally.testResults.forEach((file) => addFile(results, file));
      results.end(isWhole(tally));
    })();
    return onRunComplete.call(this, contexts, tally, ...more);
  };
}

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
