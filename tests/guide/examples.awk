# Makes one program of the C++ examples in docs/queues.md. The first has a main() of its own.
/^```cpp/ { inside = 1; if (++blocks == 2) print "int main() { first_example();"; next }
/^```/ { inside = 0 }
inside { sub(/^int main/, "int first_example"); print }
END { print "}" }
