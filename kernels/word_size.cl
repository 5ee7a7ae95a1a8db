typedef struct {
    uchar small;
    ulong wide;
    ushort middle;
    uint last;
} Record;

__kernel void word_size(__global ulong* out, __global const Record* records, Record by_value, ulong wide, uchar small) {
    out[0] = sizeof(size_t) * 8;
    out[1] = sizeof(__global void*) * 8;
    out[2] = sizeof(ptrdiff_t) * 8;
    out[3] = sizeof(Record);
    out[4] = records[1].small + records[1].wide + records[1].middle + records[1].last;
    out[5] = by_value.small + by_value.wide + by_value.middle + by_value.last;
    out[6] = wide * wide + small;
    out[7] = wide / (small + 1ul) + (wide >> 35) + (wide << 33);
}
