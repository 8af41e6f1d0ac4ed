<?xml version="1.0" encoding="UTF-8"?>
<!-- Pools, ids, declared edges, another process and calls. -->
<snapshot version="2">
<process program="app" pid="7" run="1" number="1" epoch="0" time="1" trigger="hook" label="l" name="server" objects="8"/>
<memory resident="900000" allocator="80000" static="10" stacks="20" mappings="40" profiler="4" files="4" shared="1" declared="64"/>
<modules><module id="0" path="/app" base="1000" checksum="9a" main="1"/></modules>
<stacks><s id="1" m="0" o="12"/></stacks>
<given><name id="1" text="Row"/><name id="2" text="next"/><name id="3" text="client"/><name id="4" text="main"/><name id="5" text="server"/></given>
<objects first="0">
<o a="1000" n="256" s="1" p="48" r="200:2"/><o a="2000" n="32" t="1" k="1" x="1" i="64" r="0:3"/>
<d a="1010" n="16" t="1" h="0" x="1" i="65" r="8:1"/><d a="1020" n="32" t="1" k="2" f="8" l="3" h="0" i="66" w="1"/>
<d a="10010" n="16" t="1" k="3" h="7"/><d a="1d000000000001" n="100" t="1" k="4"/><d a="1d000000000002" n="100" t="1" l="3"/>
<m a="10000" n="4096" resident="4000"/>
</objects>
<roots><root kind="global" m="0" r="16:0"/></roots>
<edges><e root="4" r="v0:3 w2:5"/><e o="3" r="r2.5:4 b0:1 r2:77@3 r0.1:65552@5"/><e o="5" r="r2:6"/><e o="6" r="v2:5 v0:3"/><held o="4" by="3"/></edges>
<calls><call method="2" from="3" to="5" s="1" count="6"/><call count="1"/></calls>
<gaps><gap kind="unanswered" amount="1"/><gap kind="misuse" amount="2" name="overlap"/></gaps>
<end objects="8" references="4" edges="10"/>
</snapshot>
