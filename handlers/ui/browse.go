package ui

func (u *UI) registerBrowse(r router) {
	r.post("/clusters/:name/refresh", refreshing(u.Browse.Refresh))
}
