const declined = (code, decline_code, message) => ({ type: 'card', error: { code, decline_code, message } });

/** A SEPA debit that a customer has saved with its mandate. Unlike the others, this id is not Stripe's. */
export const SEPA = 'pm_savedSepaDebit';

/** Stripe's test payment methods, and what each does. */
export const methods = {
  pm_card_visa: { type: 'card' },
  pm_card_visa_chargeDeclined: declined('card_declined', 'generic_decline', 'Your card was declined.'),
  pm_card_visa_chargeDeclinedInsufficientFunds: declined(
    'card_declined',
    'insufficient_funds',
    'Your card has insufficient funds.',
  ),
  pm_card_chargeDeclinedExpiredCard: declined('expired_card', 'expired_card', 'Your card has expired.'),
  pm_card_threeDSecure2Required: { type: 'card', authenticates: true },
  pm_card_pendingRefund: { type: 'card', refund: ['pending', 'succeeded'] },
  pm_card_refundFail: { type: 'card', refund: ['succeeded', 'failed'] },
  pm_voucher: { type: 'oxxo' },
  [SEPA]: { type: 'sepa_debit', customer: 'cus_saved' },
};
