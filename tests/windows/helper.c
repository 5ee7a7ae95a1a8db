// A DLL between a driver and a module that is not there.

int absent(void);

__declspec(dllexport) int helper(void) { return absent(); }
