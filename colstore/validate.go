package colstore

// Validate returns the error that adding the mutations to a [Batch] would give. It
// writes nothing, and so needs none of their rows.
func (t *Table) Validate(mutations ...*Mutation) error {
	b := t.store.batches.Get().(*Batch)
	defer t.store.recycle(b)
	for _, m := range mutations {
		if b.Mutate(t, m); b.err != nil {
			return b.err
		}
		b.Reset()
	}
	return nil
}
