<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="JUnit Jupiter" tests="3" skipped="1" failures="1" errors="0" time="0.082" timestamp="2027-01-02T16:17:42">
<testcase name="later()" classname="tally.TallyTest" time="0">
<skipped><![CDATA[void tally.TallyTest.later() is @Disabled]]></skipped>
<system-out><![CDATA[
unique-id: [engine:junit-jupiter]/[class:tally.TallyTest]/[method:later()]
display-name: later()
]]></system-out>
</testcase>
<testcase name="adds()" classname="tally.TallyTest" time="0">
<system-out><![CDATA[
unique-id: [engine:junit-jupiter]/[class:tally.TallyTest]/[method:adds()]
display-name: adds()
]]></system-out>
</testcase>
<testcase name="halves()" classname="tally.TallyTest" time="0.025">
<failure message="expected: &lt;1.5&gt; but was: &lt;1.0&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <1.5> but was: <1.0>
	at org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
	at org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
	at org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:70)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:65)
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:886)
	at tally.TallyTest.halves(TallyTest.java:6)
]]></failure>
<system-out><![CDATA[
unique-id: [engine:junit-jupiter]/[class:tally.TallyTest]/[method:halves()]
display-name: halves()
]]></system-out>
</testcase>
<system-out><![CDATA[
unique-id: [engine:junit-jupiter]
display-name: JUnit Jupiter
]]></system-out>
</testsuite>
