package ui

func (u *UI) registerSchemas(router) {}
