"""Single trees and forests. They share their parameters, their fitting and their record."""
