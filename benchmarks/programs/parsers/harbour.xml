<?xml version="1.0" encoding="UTF-8"?>
<!-- What lies where in the harbour. -->
<harbour name="Port Ellis" code="XEL">
  <tides>
    <tide at="04:12" metres="3.4"/>
    <tide at="10:31" metres="0.6"/>
  </tides>
  <notice><![CDATA[Keep to < 5 knots.]]></notice>
  <berths>
    <berth number="1" length="120">
      <ship flag="NL">Marigold</ship>
      <cargo>timber &amp; paper</cargo>
    </berth>
    <berth number="2" length="85"/>
    <berth number="3" length="200">
      <ship flag="NO">Solvi</ship>
      <cargo chilled="yes">salmon, kept <![CDATA[at < 2 degrees]]> on ice</cargo>
    </berth>
  </berths>
  <pilots>
    <pilot shift="early">first</pilot>
    <pilot shift="late">second</pilot>
  </pilots>
</harbour>
