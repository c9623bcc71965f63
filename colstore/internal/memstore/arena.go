package memstore

// pageRef is a page's address in its arena, in units of pageAlign.
type pageRef uint32

const (
	noPage    pageRef = 0
	pageAlign         = 16
	slabBits          = 12
	slabUnits         = 1 << slabBits
)

// arena hands out pages from slabs that the garbage collector need not scan. A
// copy of it keeps reading the pages that existed when it was made.
type arena struct {
	slabs []*[slabUnits * pageAlign]byte
	next  pageRef
}

func (a *arena) allocate(size int) pageRef {
	units := pageRef(size / pageAlign)
	if end := pageRef(len(a.slabs)) << slabBits; a.next+units > end {
		a.slabs = append(a.slabs, new([slabUnits * pageAlign]byte))
		a.next = max(end, noPage+1)
	}
	a.next += units
	return a.next - units
}

// bytes returns a page, and whatever follows it in its slab.
func (a *arena) bytes(ref pageRef) []byte {
	return a.slabs[ref>>slabBits][ref%slabUnits*pageAlign:]
}
