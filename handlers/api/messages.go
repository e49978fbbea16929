package api

func (a *API) registerMessages() {}
