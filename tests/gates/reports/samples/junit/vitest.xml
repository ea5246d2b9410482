<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="6" failures="2" errors="0" time="0.050914021">
    <testsuite name="cart.test.js" timestamp="2026-12-29T06:40:12.339Z" hostname="host" tests="6" failures="2" errors="0" skipped="1" time="0.050914021">
        <testcase classname="cart.test.js" name="cart &gt; adds" time="0.01586724">
        </testcase>
        <testcase classname="cart.test.js" name="cart &gt; names café" time="0.000433572">
        </testcase>
        <testcase classname="cart.test.js" name="cart &gt; names &lt;b&gt;" time="0.005796409">
        </testcase>
        <testcase classname="cart.test.js" name="cart &gt; totals" time="0.016470319">
            <failure message="expected 4 to be 5 // Object.is equality" type="AssertionError">
AssertionError: expected 4 to be 5 // Object.is equality

- Expected
+ Received

- 5
+ 4

 ❯ cart.test.js:4:38
            </failure>
        </testcase>
        <testcase classname="cart.test.js" name="cart &gt; ships" time="0.000907889">
            <failure message="no courier" type="Error">
Error: no courier
 ❯ cart.test.js:5:31
            </failure>
        </testcase>
        <testcase classname="cart.test.js" name="cart &gt; refunds" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
