package ui

func (u *UI) registerMessages(router) {}
