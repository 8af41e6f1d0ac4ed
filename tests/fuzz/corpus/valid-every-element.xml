<?xml version="1.0" encoding="UTF-8"?>
<!-- Joint holders, borrows, cycles, islands, mappings and gaps. -->
<snapshot version="1">
<process program="a%FFp" pid="7" run="1" number="1" epoch="0" time="1" trigger="exit" objects="12"/>
<memory resident="900000" allocator="80000" static="10" stacks="20" mappings="40" profiler="4" files="4" shared="1"/>
<modules><module id="0" path="/app" base="1000" checksum="9a" main="1"/><module id="1" path="/libc.so.6" base="9000" build-id="ab12" unloaded="1"/></modules>
<stacks><s id="1" k="truncated"/><s id="2" p="1" m="0" o="12"/><s id="3" p="2" m="1" o="13"/><s id="4" k="generated"/><s id="5" m="1" o="1"/></stacks>
<objects first="0">
<o a="100" n="24" s="2" c="1" r="0:1 8:2+4"/><o a="200" n="40" s="3" b="3" r="0:2"/><o a="300" n="40" s="4" r="0:1"/>
<o a="400" n="16" s="5" c="2" r="0:4"/><o a="500" n="16" c="2" r="0:3 8:0"/><o a="600" n="0" allocated="64"/>
<o a="700" n="16" s="2" r="0:7"/><o a="800" n="16" s="2"/><o a="900" n="20000" absent="4096" r="0:5"/>
</objects>
<objects first="9"><more r="8:11"/><m a="10000" n="4096" resident="4096" r="0:10"/><m a="20000" n="4096" s="2" resident="0" shared="1" file="1" r="0:9 8:5"/><m a="30000" n="8" resident="8"></m></objects>
<classes><class id="1" name="6Circle" m="0" o="3d48"/><class id="2" name="St23_Sp_counted_ptr_inplaceI7AccountSaIvELN9__gnu_cxx12_Lock_policyE2EE" m="0" o="3d58"/></classes>
<threads><thread id="0" tid="7" name="app" main="1" ended="1"/><thread id="1" tid="8" name="w&amp;"/><frame thread="1" m="0" o="10" end="208"/></threads>
<roots><root kind="global" m="0" r="16:0 24:1"/><root kind="tls" m="1" thread="0" r="0:8"/><root kind="specific" thread="0" r="0:5"/><root kind="stack" thread="1" r="152:6 160:2"/><root kind="registers" thread="0" r="8:7"/><root kind="loader" r="0:5"/></roots>
<gaps><gap kind="unreadable" amount="4096"/><gap kind="running-threads" amount="1"/><gap kind="overrun" amount="2"/></gaps>
<end objects="12" references="21"/>
</snapshot>
