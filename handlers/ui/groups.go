package ui

func (u *UI) registerGroups(router) {}
