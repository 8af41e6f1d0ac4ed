// Declares one object, and takes a snapshot if the library is loaded.
#include <mi/hooks.h>

int main(void) {
    mi_hook_object(mi_hook_id(1), mi_hook_type("Declared", MI_HOOK_OBJECT), 4711, 4711);
    mi_hook_root("declared", mi_hook_id(1), MI_HOOK_REF);
    return mi_hook_active() ? mi_hook_snapshot("installed") : 0;
}
