<?xml version="1.0" encoding="UTF-8"?>
<!-- Births, a peak, and sampled stacks. -->
<snapshot version="3">
<process program="app" pid="7" run="1" number="1" epoch="3" time="1" trigger="limit" objects="3"/>
<memory resident="900000" allocator="800000" static="10" stacks="20" mappings="0" profiler="4" files="4" shared="1"/>
<modules><module id="0" path="/app" base="1000" checksum="9a" main="1"/></modules>
<stacks><s id="1" m="0" o="12"/><s id="2" p="1" m="0" o="34"/></stacks>
<objects first="0"><o a="100000" n="200000" s="1" r="0:1"/><o a="200000" n="200000" s="2" e="2" r="0:2"/><o a="300000" n="200000" s="2" e="3"/></objects>
<roots><root kind="global" m="0" r="16:0"/></roots>
<history>
<life time="4000" peak="900000" peak-time="1500" midway="2048"/>
<birth time="0"/><birth time="1000"/><birth time="2000"/><birth time="3000"/>
<moment time="0" high="200000" n="200000"/><moment time="1000" high="900000" n="200000"/><moment time="3000" high="600000" n="600000"/>
<sampled s="1" samples="1" count="1" n="200000" live-count="1" live-n="200000" peak-count="1" peak-n="200000"/>
<sampled s="2" samples="9" count="90" n="1100000" short-count="80" short-n="7000" live-count="2" live-n="400000" peak-count="8" peak-n="700000" gone-samples="2" gone-n="200000"/>
</history>
<end objects="3" references="3"/>
</snapshot>
