/* The header in strict C99, in a program that is not position-independent. */
#include <mi/hooks.h>
#include <stdio.h>

int main(void) {
    mi_hook_object(mi_hook_id(1), mi_hook_type("Plain", MI_HOOK_BOX), 24, 24);
    mi_hook_root("plain", mi_hook_id(1), MI_HOOK_REF);
    printf("%d %d\n", mi_hook_active(), mi_hook_snapshot("a <label>"));
    return 0;
}
