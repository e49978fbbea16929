package batch

import (
	"encoding/binary"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (b Batch) checksum() uint32 { return crc32.Checksum(b[atAttributes:], castagnoli) }

// Verify checks the checksum.
func (b Batch) Verify() error {
	if b.checksum() != binary.BigEndian.Uint32(b[atCRC:]) {
		return ErrChecksum
	}
	return nil
}

// editHeader moves the checksum by just what the edit changes, without reading the records. A CRC is
// linear, so a right checksum stays right, and a wrong one stays wrong for the broker to find.
func (b Batch) editHeader(edit func()) {
	header := b[:HeaderSize]
	before := header.checksum()
	edit()
	change := before ^ header.checksum()
	// The records follow the header, which multiplies its part of the sum by x to the number of their bits.
	for size, power := len(b)-HeaderSize, 0; size > 0; size, power = size>>1, power+1 {
		if size&1 == 1 {
			change = multiply(change, byteShifts[power])
		}
	}
	binary.BigEndian.PutUint32(b[atCRC:], binary.BigEndian.Uint32(b[atCRC:])^change)
}

// byteShifts[n] is x to the number of bits in 2ⁿ bytes.
var byteShifts = func() (shifts [32]uint32) {
	shifts[0] = 1 << (31 - 8)
	for n := 1; n < len(shifts); n++ {
		shifts[n] = multiply(shifts[n-1], shifts[n-1])
	}
	return shifts
}()

// multiply is the product of two polynomials, modulo the CRC's. The highest bit stands for x⁰.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
