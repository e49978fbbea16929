package service

// Sift reads pages, newest first, until keep has accepted limit items or there are no more.
// A limit of 0 takes all. keep may change its item.
func Sift[T any](below int64, limit int, read func(below int64, limit int) ([]T, error), id func(T) int64, keep func(*T) (bool, error)) ([]T, error) {
	const mostAtOnce = 2000
	var kept []T
	for size := limit; ; size = max(size, min(4*size, mostAtOnce)) {
		page, err := read(below, size)
		if err != nil {
			return nil, err
		}
		for i := range page {
			below = id(page[i])
			switch wanted, err := keep(&page[i]); {
			case err != nil:
				return nil, err
			case wanted:
				if kept = append(kept, page[i]); len(kept) == limit {
					return kept, nil
				}
			}
		}
		if limit == 0 || len(page) < size {
			return kept, nil
		}
	}
}
