# Resuming a wait leaves a signal handler by a plain return, which a shadow stack would refuse.
set(arch_compile_options -fcf-protection=none -mpopcnt)
# Linux, sanitizers and the common runtimes put nothing at this address.
set(arch_scanner_address 0x2d1000000000)
