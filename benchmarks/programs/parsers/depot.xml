<?xml version="1.0" encoding="UTF-8"?>
<!-- The timetable of one depot. -->
<depot name="North Quay" opened="1987">
  <position latitude="54.3217" longitude="-2.7461"/>
  <hours><shift>06:00-14:00</shift><shift>14:00-22:00</shift></hours>
  <motto><![CDATA[Early & dry]]></motto>
  <fleet>
    <vehicle id="101" kind="van"><load unit="kg">1200.5</load><tag>chilled</tag></vehicle>
    <vehicle id="102" kind="van" leased="yes"><load unit="kg">950</load></vehicle>
    <vehicle id="230" kind="lorry"><load unit="t">18</load><tag>tail lift</tag></vehicle>
  </fleet>
  <routes>
    <route name="Harbour loop" days="1 2 3 4 5">
      <stop minutes="12"><place>Fish market</place><parcel weight="4.5"/></stop>
      <stop minutes="25"><place>Customs &quot;B&quot; gate</place><parcel weight="31"/></stop>
    </route>
    <!-- Not in snow. -->
    <route name="Hill farms" days="2 6">
      <stop minutes="8"><place>Caf&#233; at the pass</place><parcel weight="2"/></stop>
      <stop minutes="15">
        <place>Upper barn</place>
        <note lang="en"><![CDATA[Ring <twice> & wait]]></note>
      </stop>
      <stop minutes="20"><place>Dairy</place><parcel weight="80"/></stop>
    </route>
  </routes>
  <prices base="4.2" perKilo="0.35"><discount kind="bulk">0.1</discount></prices>
  <remarks>Winter timetable from November. No deliveries on market day.</remarks>
</depot>
