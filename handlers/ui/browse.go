package ui

func (u *UI) registerBrowse(router) {}
