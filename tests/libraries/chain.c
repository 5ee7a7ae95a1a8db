/* One link in a chain of libraries: PROVIDES is its function, which calls NEEDS if that is given. */

#ifdef NEEDS
int NEEDS(void);
#endif

int PROVIDES(void) {
#ifdef NEEDS
    return NEEDS();
#else
    return 0;
#endif
}

#ifdef CALL_AT_LOAD
__attribute__((constructor)) static void call_at_load(void) { PROVIDES(); }
#endif
