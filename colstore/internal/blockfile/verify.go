package blockfile

// Verify reads every block, past the cache, and returns the first error.
func (r *Reader) Verify() error {
	for _, blocks := range [][]Block{r.data, r.extras} {
		for i := range blocks {
			if _, err := r.read(&blocks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
