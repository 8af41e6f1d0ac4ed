<?xml version="1.0" encoding="UTF-8"?>
<!-- Lengths, a flat table in two parts, a GObject, and what the kernel keeps. -->
<snapshot version="3">
<process program="app" pid="7" run="1" number="1" epoch="0" time="1" trigger="exit" objects="5"/>
<memory resident="30000000" allocator="9000000" static="10" stacks="8000000" mappings="8000000" profiler="4" files="4" shared="1" swapped="5000000" slab="32768"/>
<modules><module id="0" path="/app" base="1000" checksum="9a" main="1"/></modules>
<stacks><s id="1" m="0" o="12"/></stacks>
<objects first="0">
<o a="1000" n="32" s="1" r="8:1;8=3;16=2"/><o a="2000" n="176" s="1" r="32:2"/><o a="3000" n="40" c="1"/>
<m a="1000000" n="4000000" s="1" resident="4000000"/><m a="2000000" n="4000000" s="1" resident="4000000"/>
</objects>
<tables><slots o="1" at="0" count="8" used="05"/><slots o="1" at="8" count="8" used="40"/></tables>
<classes><class id="1" name="GFile"/></classes>
<threads><thread id="0" tid="7" name="app" main="1"/><unjoined s="1" n="8388608" resident="4000000"/></threads>
<roots><root kind="epoll" r="0:0;-8=1"/><root kind="timers" r="0:1"/><root kind="signal-stacks" r="0:1"/></roots>
<files><file path="/memfd:frames (deleted)" n="9000000"/></files>
<gaps><gap kind="kernel" name="io_uring"/></gaps>
<end objects="5" references="5"/>
</snapshot>
