package ui

func (u *UI) registerFinder(router) {}
