<?xml version="1.0" encoding="UTF-8"?>
<snapshot version="1">
<process program="app" pid="4711" run="5c1f09e2a77b3d40" number="1" epoch="0" time="1798690273120"
         trigger="signal" objects="3"/>
<memory resident="5373952" allocator="188416" static="241664" stacks="20480" mappings="4096"
        profiler="434176" files="4464640" shared="0"/>
<modules>
<module id="0" path="/srv/app" base="55d0c0a00000" build-id="9a41c07d" main="1"/>
</modules>
<stacks>
<s id="1" m="0" o="10d4"/>
<s id="2" p="1" m="0" o="1219"/>
</stacks>
<objects first="0">
<o a="7f3a10008000" n="24" s="2" c="1" r="8:1 16:1+40"/>
<o a="7f3a10009000" n="40" s="1"/>
<m a="7f3a20000000" n="1048576" s="1" resident="4096" r="560000:1"/>
</objects>
<classes>
<class id="1" name="6Circle" m="0" o="3d48"/>
</classes>
<threads>
<thread id="0" tid="4711" name="app" main="1"/>
<frame thread="0" m="0" o="10e9" end="208"/>
</threads>
<roots>
<root kind="global" m="0" r="16432:0"/>
<root kind="stack" thread="0" r="152:1+8"/>
</roots>
<names><code m="0" at="x" name="f"/></names>
<end objects="3" references="5"/>
</snapshot>
