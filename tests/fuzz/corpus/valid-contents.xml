<?xml version="1.0" encoding="UTF-8"?>
<!-- An array of pointers to records, two equal strings with other bytes after their ends, and a cut buffer. -->
<snapshot version="3">
<process program="app" pid="7" run="1" number="1" epoch="0" time="1" trigger="command" contents="1" objects="4"/>
<memory resident="900000" allocator="80000" static="10" stacks="20" mappings="0" profiler="4" files="4" shared="1"/>
<modules><module id="0" path="/app" base="1000" checksum="9a" main="1"/></modules>
<objects first="0"><o a="2000" n="32" r="16:1"/><o a="3000" n="24" d="1" u="4"/><o a="4000" n="24" d="1" u="4"/><o a="10000" n="20000"/></objects>
<threads><thread id="0" tid="7" name="app" main="1"/></threads>
<roots><root kind="global" m="0" r="24:0"/><root kind="stack" thread="0" r="0:2 8:3"/></roots>
<contents>
<area kind="global" m="0" a="1010" n="16"/><b a="1018" d="ACAAAAAAAAA="/>
<area kind="stack" thread="0" a="70000" n="16"/><b a="70000" d="AEAAAAAAAAAAAAEAAAAAAA=="/>
<b a="2000" d="+/////////8BAAAAAAAAAAAwAAAAAAAAYWL/AAAAAAA="/><b a="3000" d="dGVhAHBvdA=="/><b a="4004" d="Y3Vw"/>
<b a="10fff" d="AQ=="/><missing a="11000" n="15904"/>
</contents>
<names>
<described m="0" dwarf="1"/><symbol m="0" at="16" size="16" name="g_orders"/>
<type kind="1" name="long" size="8" encoding="2"/>
<type kind="1" name="Status" size="4" encoding="1"/><enumerator name="open"/><enumerator name="paid" low="1"/>
<type kind="1" name="char" size="1" encoding="4"/>
<type kind="2" name="char*" size="8" type="3"/>
<type kind="3" name="char[8]" size="8" type="3"/>
<type kind="4" name="Order" size="32"/><field name="number" type="1"/><field name="status" type="2" at="8"/><field name="item" type="4" at="16"/><field name="code" type="5" at="24"/>
<type kind="2" name="Order*" size="8" type="6"/>
<type kind="3" name="Order*[2]" size="16" type="7"/>
<variable m="0" at="16" type="8"/>
</names>
<end objects="4" references="4"/>
</snapshot>
