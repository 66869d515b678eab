package standin

import "strconv"

// Page is the items from a page token on, up to a limit, and the next page's token if there is one.
func Page[T any](items []T, token string, limit int) (_ []T, next string) {
	from, _ := strconv.Atoi(token)
	items = items[min(from, len(items)):]
	if len(items) > limit {
		return items[:limit], strconv.Itoa(from + limit)
	}
	return items, ""
}
