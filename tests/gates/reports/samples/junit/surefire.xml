<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.229" tests="9" errors="2" skipped="1" failures="3">
  <properties>
  </properties>
  <testcase name="totals" classname="shop.CartTest" time="0.029">
    <failure message="expected:&lt;5&gt; but was:&lt;4&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<5> but was:<4>
	at shop.CartTest.totals(CartTest.java:8)
]]></failure>
    <rerunFailure message="expected:&lt;5&gt; but was:&lt;4&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<5> but was:<4>
	at shop.CartTest.totals(CartTest.java:8)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="adds" classname="shop.CartTest" time="0"/>
  <testcase name="names" classname="shop.CartTest" time="0.014"/>
  <testcase name="ships" classname="shop.CartTest" time="0">
    <error message="no courier" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no courier
	at shop.CartTest.ships(CartTest.java:9)
</error>
    <rerunError message="no courier" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: no courier
	at shop.CartTest.ships(CartTest.java:9)
</stackTrace>
    </rerunError>
  </testcase>
  <testcase name="passesOnItsSecondTry" classname="shop.CartTest" time="0.006">
    <flakyFailure type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError
	at shop.CartTest.passesOnItsSecondTry(CartTest.java:7)
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="refunds" classname="shop.CartTest" time="0">
    <skipped/>
  </testcase>
</testsuite>