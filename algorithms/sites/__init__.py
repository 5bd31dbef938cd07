"""The toolbox group for archaeological potential."""
